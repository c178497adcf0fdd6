"""`python -m pifr`."""

from pifr.cli import main

if __name__ == "__main__":
    main()
