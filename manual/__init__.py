"""Tools that build the manual from `docs/`, and keep its outputs and pictures true."""
