"""Each module here has `install(wiring)`, which plugs one feature into a session.

Modules are installed in name order, before the session's events are loaded. They stay thin:
the feature's logic belongs in its own package.
"""
