"""All that is drawn from a results file: tables, plots and a page."""
