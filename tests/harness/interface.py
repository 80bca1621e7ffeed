"""Describe what a program can be written against, as plain data that two releases can be compared by."""

import typer.main


def commands(app):
    """For each command: its flags and arguments, with whether each is needed, takes a value, and which values."""

    def walk(command, path):
        described = {}
        arguments = [parameter for parameter in command.params if parameter.param_type_name == "argument"]
        for parameter in command.params:
            names = [*parameter.opts, *parameter.secondary_opts]
            kind = getattr(parameter, "type_descriptor", None) or parameter.type  # the latter in an older typer
            for name in [f"argument {arguments.index(parameter) + 1}"] if parameter in arguments else names:
                described[name] = {
                    "required": parameter.required,
                    "switch": getattr(parameter, "is_flag", False),
                    "many": parameter.multiple or parameter.nargs == -1,
                    "choices": [*(getattr(kind, "choices", None) or ())],
                }
        yield " ".join(path), described
        for name, child in getattr(command, "commands", {}).items():
            yield from walk(child, [*path, name])

    return dict(walk(typer.main.get_command(app), ["tonedown"]))


def settings(shape):
    """Each variable's JSON Schema, without the prose."""
    prefix = shape.model_config["env_prefix"]
    return {
        f"{prefix}{name}".upper(): {key: value for key, value in field.items() if key not in ("title", "description")}
        for name, field in shape.model_json_schema()["properties"].items()
    }


def metrics(module):
    found = (value for value in vars(module).values() if hasattr(value, "_labelnames"))
    return {metric._name: {"type": metric._type, "labels": [*metric._labelnames]} for metric in found}
