"""Protobuf in Confluent's wire format, by descriptors from a registry."""

import base64
import importlib
import io
from collections.abc import Callable
from typing import Any

import fastavro
import orjson
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory

_BUILT_IN = {"google/protobuf/": "", "google/type/": "", "confluent/": "confluent_kafka.schema_registry."}


def built_in(name: str) -> bool:
    """A registry need not hold these."""
    return name.startswith(tuple(_BUILT_IN))


def _add(pool: Any, name: str, files: dict[str, str]) -> Any:
    if name in files:
        file = descriptor_pb2.FileDescriptorProto.FromString(base64.b64decode(files[name]))
    else:
        package = next(package for start, package in _BUILT_IN.items() if name.startswith(start))
        module = importlib.import_module(f"{package}{name.removesuffix('.proto').replace('/', '.')}_pb2")
        file = descriptor_pb2.FileDescriptorProto.FromString(module.DESCRIPTOR.serialized_pb)
    file.name = name
    for needed in file.dependency:
        _add(pool, needed, files)
    pool.Add(file)
    return file


def reader(schema: str, references: dict[str, str]) -> Callable[[bytes], bytes]:
    """From a payload to JSON, with the fields named as in the schema. An empty string is there, as for any reader."""
    pool = descriptor_pool.DescriptorPool()
    file = _add(pool, "record.proto", references | {"record.proto": schema})

    def to_json(payload: bytes) -> bytes:
        stream, names, messages = io.BytesIO(payload), [file.package], file.message_type

        def number() -> int:
            return int(fastavro.schemaless_reader(stream, "int"))  # type: ignore[arg-type]

        # First comes the way to the message among the file's, as a list of numbers in Avro's encoding.
        for index in [number() for _ in range(number())] or [0]:
            names, messages = [*names, messages[index].name], messages[index].nested_type
        message = message_factory.GetMessageClass(pool.FindMessageTypeByName(".".join(names).lstrip(".")))
        options = {"preserving_proto_field_name": True, "always_print_fields_with_no_presence": True}
        return orjson.dumps(
            json_format.MessageToDict(message.FromString(stream.read()), descriptor_pool=pool, **options)
        )

    return to_json
