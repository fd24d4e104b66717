export * from "@muster/core/testing/index"
