"""Making a call again without working it out again: elementwise ones by a short cut, routines by replay."""
