"""The API, by subject. Each module lists its `ENDPOINTS`."""
