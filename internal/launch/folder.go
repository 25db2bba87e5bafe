package launch

import (
	"os"
	"path/filepath"

	"durans/internal/scratch"
)

// folder is the path of the private temporary folder from which a program's loader learns of Durans.
type folder string

func (f folder) vendors() string   { return filepath.Join(string(f), "vendors") }
func (f folder) inventory() string { return filepath.Join(string(f), "inventory") }

func newFolder(library string, inventory []byte) (*scratch.Folder, error) {
	return scratch.New(func(path string) error {
		f := folder(path)
		if err := os.Mkdir(f.vendors(), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(f.vendors(), "durans.icd"), []byte(library+"\n"), 0o600); err != nil {
			return err
		}
		return os.WriteFile(f.inventory(), inventory, 0o600)
	})
}
