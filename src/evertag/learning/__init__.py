"""One step, whoever learns: its options, the text set aside, the report and the gate."""
