// Command images packs static programs into container images, without Docker. "make
// images" runs it.
package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/tenure/tenure/tools/internal/image"
)

func main() {
	var set image.Set
	cmd := &cobra.Command{
		Use: "images FOLDER...", Short: "Pack each program in each folder into an image",
		Args: cobra.MinimumNArgs(1), SilenceUsage: true,
		RunE: func(cmd *cobra.Command, folders []string) error {
			set.Folders = folders
			return set.Build(cmd.Context(), os.Stdout)
		},
	}
	cmd.Flags().StringVar(&set.Registry, "registry", "tenure.example.com", "registry and path that each image name starts with")
	cmd.Flags().StringVar(&set.Tag, "tag", "dev", "tag of the images")
	cmd.Flags().StringVar(&set.Output, "output", "bin/images", "folder in which to write ARCH/PROGRAM.tar")
	cmd.Flags().BoolVar(&set.Push, "push", false, "push a multi-architecture index for each program")
	if cmd.Execute() != nil {
		os.Exit(1)
	}
}
