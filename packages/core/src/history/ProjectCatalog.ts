import type { ProjectCatalogError } from "@muster/contracts"
import { Context, type Effect } from "effect"

/** The projects that a host already knows, by absolute path. The scanner marks these `alreadyImported`. */
export class ProjectCatalog extends Context.Tag("muster/ProjectCatalog")<
  ProjectCatalog,
  {
    /** By this very spelling: no symlink is resolved. */
    readonly has: (path: string) => Effect.Effect<boolean, ProjectCatalogError>
    /** Sorted. */
    readonly list: Effect.Effect<ReadonlyArray<string>, ProjectCatalogError>
    /** Adding a known project changes nothing. */
    readonly add: (path: string) => Effect.Effect<void, ProjectCatalogError>
    /** Removing an unknown project changes nothing. */
    readonly remove: (path: string) => Effect.Effect<void, ProjectCatalogError>
  }
>() {}
