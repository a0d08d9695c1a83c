"""The register map, Modbus TCP and RTU, and the bench PLC."""
