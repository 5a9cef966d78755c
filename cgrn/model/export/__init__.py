"""A network as one C header and one C file, from the templates in src_c/export."""
