"""Builders for the objects of dynamic resource allocation, in the shape that NVIDIA's driver publishes."""

from tests.support.objects import build_resource, drop_none_values

GPU = "nvidia.com/gpu"
DRIVER = "gpu.nvidia.com"
SELECTOR = f"device.driver == '{DRIVER}' && device.attributes['{DRIVER}'].type == 'gpu'"
_API_VERSION = "resource.k8s.io/v1"


def build_device_class(name=DRIVER, selector=SELECTOR, resource=GPU):
    spec = drop_none_values(selectors=[{"cel": {"expression": selector}}], extendedResourceName=resource)
    return build_resource(_API_VERSION, "DeviceClass", name, spec=spec)


def build_device(name, device_type="gpu", **fields):
    return {"name": name, "attributes": {"type": {"string": device_type}}, **fields}


def build_device_slice(node, *devices, driver=DRIVER, generation=1, slice_count=1):
    pool = {"name": node, "generation": generation, "resourceSliceCount": slice_count}
    spec = {"driver": driver, "nodeName": node, "pool": pool, "devices": list(devices)}
    return build_resource(_API_VERSION, "ResourceSlice", f"{node}-{driver}-{generation}", spec=spec)


def build_device_claim(name, node, *device_names, pod=None):
    request = {"name": "gpu", "exactly": {"deviceClassName": DRIVER, "count": len(device_names)}}
    results = [{"request": "gpu", "driver": DRIVER, "pool": node, "device": device} for device in device_names]
    status = drop_none_values(
        allocation={"devices": {"results": results}},
        reservedFor=pod and [{"resource": "pods", "name": pod, "uid": f"uid-{pod}"}],
    )
    spec = {"devices": {"requests": [request]}}
    return build_resource(_API_VERSION, "ResourceClaim", name, "default", spec=spec, status=status)
