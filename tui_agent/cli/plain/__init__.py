"""`--plain`: a line at a time, for screen readers and dumb terminals."""
