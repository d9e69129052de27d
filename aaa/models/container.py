"""docker:IMAGE, a container without a network that reads one file and writes another."""

import io
import tarfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from typing import Any

import docker
from docker.errors import APIError, DockerException, NotFound
from requests import RequestException

from aaa.errors import AaaError, InputError, excerpt
from aaa.models import lines
from aaa.models.backend import Backend
from aaa.models.guard import last_words, too_slow
from aaa.models.options import ModelOptions
from aaa.models.processes import ending

INPUT, OUTPUT = "/aaa-io/texts.jsonl", "/aaa-io/answers.jsonl"
_CONTRACT = "Its command must read the file $AAA_INPUT, write the file $AAA_OUTPUT, and exit with 0."


@contextmanager
def open_container(name: str, image: str, options: ModelOptions) -> Iterator[Backend]:
    with _engine_errors(name):
        client = docker.from_env()
    with closing(client):
        with _engine_errors(name):
            try:
                # By id, so that a tag that moves during the run cannot change the model.
                found = client.images.get(image).attrs["Id"]
            except NotFound:
                raise InputError(
                    f"{name}: the engine has no such image, and aaa pulls none. Build it or pull it first."
                ) from None
        yield Backend(partial(_run, name, client, found, options.timeout), lines.TRAITS)


@contextmanager
def _engine_errors(name: str) -> Iterator[None]:
    try:
        yield
    except (DockerException, RequestException, tarfile.TarError) as error:
        reason = getattr(error, "explanation", None) or error
        raise AaaError(
            f"{name}: Docker failed: {excerpt(str(reason), 400)}. "
            "Check that `docker run` works for you with this image, and that DOCKER_HOST is right."
        ) from error


def _run(name: str, client: Any, image: str, seconds: float, texts: list[str]) -> list[Any]:
    with _engine_errors(name):
        # The SDK's run() would pull a missing image unasked. Its proxy settings may hold a password.
        container = client.containers.create(
            image,
            network_mode="none",
            environment={"AAA_INPUT": INPUT, "AAA_OUTPUT": OUTPUT},
            use_config_proxy=False,
        )
        try:
            # Copied, not mounted: that works with a remote engine, and leaves no files owned by root.
            container.put_archive("/", _archive(lines.encode_texts(texts)))
            container.start()
            if code := _wait(name, container, seconds):
                raise AaaError(f"{name}: {ending(code)}.{_log(container)} {_CONTRACT}")
            answers = _fetch(name, container)
        except BaseException:
            with suppress(DockerException, RequestException):  # the first failure is the one to report
                container.remove(force=True, v=True)
            raise
        container.remove(force=True, v=True)
    return lines.decode_answers(answers)


def _wait(name: str, container: Any, seconds: float) -> int:
    started = time.monotonic()
    try:
        return int(container.wait(timeout=seconds)["StatusCode"])
    except RequestException:
        # Once the headers have come, requests reports a timeout as a ConnectionError.
        if time.monotonic() - started < seconds:
            raise
        raise too_slow(name, seconds) from None


def _log(container: Any) -> str:
    try:
        return last_words(container.logs(tail=5))
    except APIError:  # some logging drivers cannot be read
        return ""


def _archive(data: bytes) -> bytes:
    folder, file = tarfile.TarInfo(INPUT.split("/")[1]), tarfile.TarInfo(INPUT[1:])
    folder.type, folder.mode = tarfile.DIRTYPE, 0o777  # the image may run as any user
    file.size = len(data)
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        archive.addfile(folder)
        archive.addfile(file, io.BytesIO(data))
    return buffer.getvalue()


def _fetch(name: str, container: Any) -> bytes:
    buffer = io.BytesIO()
    with suppress(NotFound):
        for chunk in container.get_archive(OUTPUT)[0]:
            buffer.write(chunk)
            lines.check_size(name, buffer.tell())
        buffer.seek(0)
        with tarfile.open(fileobj=buffer) as archive:
            member = archive.next()
            if member and member.isfile() and (file := archive.extractfile(member)):
                return file.read()
    raise AaaError(f"{name}: wrote no file {OUTPUT}.{_log(container)} {_CONTRACT}")
