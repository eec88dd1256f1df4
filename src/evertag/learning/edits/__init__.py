"""Steps that train nothing."""
