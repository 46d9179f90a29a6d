"""One module for each family of figures. `plots` gathers their functions."""
