"""Actions that work anywhere. Any module here may add one: `@action` on `function(frame)`."""
