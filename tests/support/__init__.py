"""What the tests share: a scripted model behind a real HTTP server, and real repositories."""
