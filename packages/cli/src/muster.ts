#!/usr/bin/env node
import { useCodeCache } from "@muster/node/codeCache"

useCodeCache()
void import("./main.ts").then(({ main }) => main())
