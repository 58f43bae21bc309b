import json


def find_missing(expected, actual, path=""):
    """Lists the parts of the JSON value `expected` that `actual` lacks or has changed.

    `actual` may have more keys in an object and more items in an array. The order of an array's items is ignored.
    """
    if isinstance(expected, dict) and isinstance(actual, dict):
        missing = [f"{path}/{key} is missing" for key in expected if key not in actual]
        for key, value in expected.items():
            if key in actual:
                missing += find_missing(value, actual[key], f"{path}/{key}")
        return missing
    if isinstance(expected, list) and isinstance(actual, list):
        return [
            f"{path} lacks {json.dumps(item)}"
            for item in expected
            if all(find_missing(item, candidate) for candidate in actual)
        ]
    return [] if expected == actual else [f"{path} is {actual!r}, expected {expected!r}"]
