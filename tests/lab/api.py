"""A minimal Kubernetes API client for test setup."""

import copy
import json
from pathlib import Path
from typing import Any

import urllib3

from tests.support import objects
from tests.support.objects import Object


class ApiError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"{status}: {message}")
        self.status = status
        self.message = message


class Api:
    def __init__(self, url: str, ca_file: Path, token: str) -> None:
        self._pool = urllib3.connection_from_url(url, ca_certs=str(ca_file), timeout=60, retries=False, maxsize=8)
        self._token = token
        self._resources_by_kind: dict[tuple[str, str], Object] = {}

    def close(self) -> None:
        self._pool.close()

    def request(self, method: str, path: str, body: Any = None, content_type: str = "application/json") -> Any:
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": content_type}
        response = self._pool.request(method, path, body=None if body is None else json.dumps(body), headers=headers)
        is_json = response.headers.get("Content-Type", "").startswith("application/json")
        document = response.json() if is_json else response.data.decode()
        if response.status >= 400:
            raise ApiError(response.status, document.get("message", "") if is_json else document)
        return document

    def collection(self, api_object: Object) -> str:
        """Return the collection path for the object's kind and namespace."""
        version, kind = api_object["apiVersion"], api_object["kind"]
        root = f"/apis/{version}" if "/" in version else f"/api/{version}"
        if (version, kind) not in self._resources_by_kind:
            resources = self.request("GET", root)["resources"]
            self._resources_by_kind.update(
                {(version, entry["kind"]): entry for entry in resources if "/" not in entry["name"]}
            )
        entry = self._resources_by_kind[version, kind]
        scope = f"/namespaces/{api_object['metadata'].get('namespace', 'default')}" if entry["namespaced"] else ""
        return f"{root}{scope}/{entry['name']}"

    def path(self, api_object: Object) -> str:
        return f"{self.collection(api_object)}/{api_object['metadata']['name']}"

    def get(self, api_object: Object | str) -> Object:
        """Return the current state of an object, or the response for a path."""
        return self.request("GET", api_object if isinstance(api_object, str) else self.path(api_object))

    def exists(self, api_object: Object | str) -> bool:
        try:
            self.get(api_object)
        except ApiError as error:
            if error.status != 404:
                raise
            return False
        return True

    def patch(self, api_object: Object, changes: Object, subresource: str = "") -> Object:
        path = f"{self.path(api_object)}/{subresource}".rstrip("/")
        return self.request("PATCH", path, changes, "application/merge-patch+json")

    def dry_run(self, api_object: Object) -> Object:
        """Return the object as admission would store it."""
        return self.request("POST", f"{self.collection(api_object)}?dryRun=All", api_object)

    def delete(self, api_object: Object, grace: int = 0) -> None:
        self.request("DELETE", f"{self.path(api_object)}?gracePeriodSeconds={grace}")

    def create(self, api_object: Object) -> Object:
        """Create the object with its status. With a `deletionTimestamp`, it stays terminating."""
        body = copy.deepcopy(api_object)
        terminating = body["metadata"].pop("deletionTimestamp", None)
        if terminating:
            body["metadata"]["finalizers"] = ["lab.invalid/hold"]
        stored = self.request("POST", self.collection(api_object), body)
        # Only a node is created with its status.
        if "status" in api_object and api_object["kind"] != "Node":
            stored = self.patch(api_object, {"status": api_object["status"]}, "status")
        if terminating:
            self.delete(api_object, grace=3600)
        if api_object["kind"] == "Namespace":
            # Admission requires the default service account, and its controller may not be running.
            self._upsert_object(objects.build_service_account(namespace=api_object["metadata"]["name"]))
        return stored

    def apply(self, *api_objects: Object) -> None:
        """Create each object and any missing namespace, or merge it into the existing object."""
        for api_object in api_objects:
            name = api_object["metadata"].get("namespace")
            if name and not self.exists(objects.build_namespace(name)):
                self.create(objects.build_namespace(name))
            self._upsert_object(api_object)

    def _upsert_object(self, api_object: Object) -> None:
        try:
            self.create(api_object)
        except ApiError as error:
            if error.status != 409:
                raise
            self.patch(api_object, api_object)
            if "status" in api_object:
                self.patch(api_object, {"status": api_object["status"]}, "status")
