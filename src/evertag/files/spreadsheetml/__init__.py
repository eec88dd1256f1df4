"""The XML inside an Excel workbook, read as a stream."""
