/* loadable.c: an object for object_test.c that needs each kind of relocation. */
extern int imported_number;
int imported_twice(int value);
double cbrt(double value);

static const char *const words[] = {"zero", "one", "two"};
static int calls;
const double factors[2] = {0.5, 4};

int entry(int index, double cube, const char **word)
{
    *word = words[index];
    return imported_twice(imported_number) + (int)(cbrt(cube) * factors[index & 1] + 0.25) +
           ++calls;
}
