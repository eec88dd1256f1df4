"""What takes the place of a picture that is dropped."""

import base64

BLANK_PICTURE = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGM4AwAAzgDN1GaQsAAAAABJRU5ErkJggg=="
)
"""A PNG of one grey pixel."""
PICTURE_REASON = "is a picture, whose text cannot be read. Run OCR on it."
