"""What Word files and workbooks share: a ZIP archive of XML parts, patched in place and otherwise copied."""
