"""A network as a C header, a C file and a Fortran interface, from the templates in src_c/export."""
