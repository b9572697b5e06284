"""Statistics, tables, figures and the HTML page, made from data frames and arrays."""
