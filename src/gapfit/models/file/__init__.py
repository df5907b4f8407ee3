"""The model file: its format, and the ways there and back."""
