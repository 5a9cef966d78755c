/* Calls the terrain model that demo.py exports. Usage: demo EAST NORTH */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "terrain.h"

int main(int argc, char **argv) {
    if (argc != 3 || terrain_self_test() != 0) return 1;
    double x[2] = {atof(argv[1]), atof(argv[2])}, height, slope[2];
    terrain_eval_jacobian(x, &height, slope);
    printf("From C:      height %.6f m, slope (%.4f, %.4f)", height, slope[0], slope[1]);

    const int calls = 100000;
    const clock_t start = clock();
    for (int i = 0; i < calls; i++, x[0] += 0.01)
        terrain_eval(x, &height);
    printf(", %.2f microseconds a call\n",
           1e6 * (double)(clock() - start) / CLOCKS_PER_SEC / calls);
    return 0;
}
