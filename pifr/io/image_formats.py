"""The image formats that pifr reads, by Pillow's names for them, and their files' usual endings."""

# Not all that Pillow knows: it hands some formats to outside programs, and others hold icons or scientific data.
IMAGE_FORMATS = {
    "JPEG": ("jpg", "jpeg", "jpe", "jfif", "jif", "jfi", "pjpeg", "pjp", "mpo"),
    "PNG": ("png", "apng"),
    "BMP": ("bmp", "dib"),
    "DIB": (),
    "PPM": ("ppm", "pgm", "pbm", "pnm"),
    "GIF": ("gif",),
    "TIFF": ("tif", "tiff"),
    "WEBP": ("webp",),
    "AVIF": ("avif",),
    "JPEG2000": ("jp2", "j2k", "j2c", "jpc", "jpf", "jpx"),
    "PCX": ("pcx",),
    "QOI": ("qoi",),
    "SGI": ("sgi", "rgb"),
    "SUN": ("ras",),
    "TGA": ("tga",),  # last, as its files have no signature
}
IMAGE_SUFFIX = rf"\.(?:{'|'.join(ending for endings in IMAGE_FORMATS.values() for ending in endings)})"
