from file_fixtures import evertag_with_names, load, reading, workbook, write  # noqa: F401  pytest finds them here.
