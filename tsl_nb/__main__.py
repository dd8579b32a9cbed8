"""`python -m tsl_nb` is `tsl`, for launchers such as `torchrun` that start a module."""

from tsl_nb.running.cli import main

if __name__ == "__main__":
    main()
