"""The Cython binding of src_c: buffers in, GIL released, status codes to exceptions."""
