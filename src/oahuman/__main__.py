"""`python -m oahuman`, which is also what `accelerate launch -m oahuman` runs."""

from oahuman.cli import app

if __name__ == "__main__":
    app(prog_name="oahuman")
