"""What a model is: its checkpoint, packs, manifest and statistics, and the lesson that a step teaches it."""
