"""Compiled loops. They release the GIL and trust their arguments, which `data` has validated."""
