"""From documents to entities, on any back end. No PyTorch."""
