"""Recognising the objects of other libraries, which this package neither needs nor imports for that."""


def is_instance(value: object, library: str, *class_names: str) -> bool:
    """Whether a value is of one of a library's classes, or of a class that is derived from one."""
    return any(
        base.__module__.partition(".")[0] == library and base.__name__ in class_names for base in type(value).__mro__
    )
