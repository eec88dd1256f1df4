"""`python -m evertag`, which is how `torchrun` and `accelerate launch` start it."""

from evertag.cli.main import main

if __name__ == "__main__":
    main()
