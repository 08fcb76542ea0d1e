"""The checks of `wakeline doctor`."""
