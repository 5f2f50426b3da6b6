"""A SeaweedFS server on loopback, with one bucket."""

import json
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from botocore.session import Session

from support.services import free_ports, program, running

BUCKET, KEY_ID, SECRET = "archive", "test-id", "test-secret"


@dataclass
class S3:
    environment: dict
    client: object

    def files(self, prefix):
        listed = self.client.list_objects_v2(Bucket=BUCKET, Prefix=f"{prefix}/").get("Contents", [])
        found = {
            item["Key"]: self.client.get_object(Bucket=BUCKET, Key=item["Key"]) for item in listed
        }
        return {key.removeprefix(f"{prefix}/"): got["Body"].read() for key, got in found.items()}


@contextmanager
def seaweed(folder):
    weed = program("weed", "seaweedfs")
    parts = ("master", "volume", "filer", "s3")
    names = [f"{part}.port{kind}" for part in parts for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    keys = [{"accessKey": KEY_ID, "secretKey": SECRET}]
    identity = {"name": "test", "credentials": keys, "actions": ["Admin"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    options = ports | {
        "dir": ".",
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "master.telemetry": "false",
        "master.peers": "none",
        "master.volumeSizeLimitMB": 64,
        "volume.max": 20,
        "volume.minFreeSpace": "1MiB",
        "filer.localSocket": "filer.sock",
        "s3": "true",
        "s3.config": "s3.json",
        "s3.localSocket": "s3.sock",
        "s3.port.iceberg": 0,
    }
    endpoint = f"http://127.0.0.1:{ports['s3.port']}"
    client = Session().create_client(
        "s3",
        "us-east-1",
        endpoint_url=endpoint,
        aws_access_key_id=KEY_ID,
        aws_secret_access_key=SECRET,
        config=Config(proxies={}, retries={"total_max_attempts": 1}, defaults_mode="legacy"),
    )

    def ready():
        try:
            if not client.list_buckets()["Buckets"]:
                client.create_bucket(Bucket=BUCKET)
            # A new server takes one write, then stalls or fails the next for fifteen seconds.
            return [client.put_object(Bucket=BUCKET, Key=key, Body=b"x") for key in "abc"]
        except (BotoCoreError, ClientError):
            return False

    environment = {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": KEY_ID,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_REGION": "us-east-1",
    }
    command = [weed, "server", *(f"-{name}={value}" for name, value in options.items())]
    try:
        with running(command, folder, ready):
            yield S3(environment, client)
    finally:
        for part in parts:  # No option moves these.
            Path(f"/tmp/seaweedfs-{part}-grpc-{ports[f'{part}.port.grpc']}.sock").unlink(True)
