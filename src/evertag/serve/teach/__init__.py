"""The page of `evertag teach`, and a thin server between it and a `Project`."""
