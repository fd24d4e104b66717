import { defaultClientConditions, defineConfig } from "vite"

export default defineConfig({
  logLevel: "warn",
  // The Markdown parser's browser build decodes entities through `innerHTML`, which the page's policy forbids.
  resolve: { conditions: ["worker", ...defaultClientConditions] },
  build: {
    outDir: "../../../dist/web",
    emptyOutDir: true,
    // The policy allows no `data:` URLs either.
    assetsInlineLimit: 0,
    reportCompressedSize: false,
    chunkSizeWarningLimit: 1500,
    rollupOptions: { onwarn: (warning, warn) => warning.code !== "MODULE_LEVEL_DIRECTIVE" && warn(warning) },
  },
})
