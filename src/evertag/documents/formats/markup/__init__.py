"""What the formats share that are text with markup: passages that know their positions in the source."""
