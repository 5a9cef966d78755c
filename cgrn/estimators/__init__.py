"""The classes that users fit with. They check arguments, and leave the work to the layers below."""
