"""One type's model over a frozen encoder: its features, its fitting, and the arbiter between types."""
