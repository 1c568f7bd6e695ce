---
# tests/integration/test_molecule.py starts the lab, and names its inventory in LAB_INVENTORY.
prerun: false
ansible:
  executor:
    args:
      ansible_playbook:
        - --inventory=${LAB_INVENTORY}
