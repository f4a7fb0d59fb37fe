"""The tool contract, the gate that every call passes, and the file, search and shell tools."""
