"""`python -m jaxsurr`."""

from jaxsurr.cli import main

if __name__ == "__main__":
    main()
