"""Long simulations with known truth. `python -m studies` runs them; the tests run short ones."""
