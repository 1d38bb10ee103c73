"""A row's number that says how it was counted."""


class Row(int):
    """As messages count rows: in the file, if the table came from one.

    A plain integer given to `exclude` is a label of the DataFrame's index instead.
    """
